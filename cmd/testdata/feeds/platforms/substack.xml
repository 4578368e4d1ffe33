<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:content="http://purl.org/rss/1.0/modules/content/"><channel>
<title><![CDATA[Orchard Log]]></title><link>https://orchard.substack.com</link><generator>Substack</generator>
<item>
<title><![CDATA[Grafting]]></title><description><![CDATA[What a pear will and won&#8217;t grow on]]></description>
<link>https://orchard.substack.com/p/grafting</link><guid isPermaLink="false">https://orchard.substack.com/p/grafting</guid><dc:creator><![CDATA[B. Wren]]></dc:creator><pubDate>Mon, 04 Jan 2027 09:00:00 GMT</pubDate>
<enclosure url="https://images.example/1.jpeg" length="0" type="image/jpeg"/>
<content:encoded><![CDATA[<div class="captioned-image-container"><figure><a class="image-link" href="https://images.example/1.jpeg"><img src="https://images.example/1.jpeg"></a><figcaption class="image-caption">The top field in June</figcaption></figure></div><p>Cut on a dry day.</p><p><a href="https://orchard.substack.com/p/grafting">Read more</a></p>]]></content:encoded>
</item>
<item>
<title><![CDATA[Pruning]]></title><description><![CDATA[]]></description>
<link>https://orchard.substack.com/p/pruning</link><guid isPermaLink="false">https://orchard.substack.com/p/pruning</guid><dc:creator><![CDATA[B. Wren]]></dc:creator><pubDate>Mon, 04 Jan 2027 09:00:00 GMT</pubDate>
<enclosure url="https://images.example/1.jpeg" length="0" type="image/jpeg"/>
<content:encoded><![CDATA[<div class="captioned-image-container"><figure><a class="image-link" href="https://images.example/1.jpeg"><img src="https://images.example/1.jpeg"></a><figcaption class="image-caption">The top field in June</figcaption></figure></div><p>Cut on a dry day.</p><p><a href="https://orchard.substack.com/p/pruning">Read more</a></p>]]></content:encoded>
</item>
</channel></rss>
