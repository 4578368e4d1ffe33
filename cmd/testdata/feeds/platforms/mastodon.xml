<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:media="http://search.yahoo.com/mrss/"><channel>
<title>Heron</title><link>https://mastodon.social/@heron</link>
<item>
<guid isPermaLink="true">https://mastodon.social/@heron/1</guid><link>https://mastodon.social/@heron/1</link><pubDate>Mon, 04 Jan 2027 09:00:00 +0000</pubDate>
<description>&lt;p&gt;The weir is frozen.&lt;/p&gt;</description>
</item>
<item>
<guid isPermaLink="true">https://mastodon.social/@heron/2</guid><link>https://mastodon.social/@heron/2</link><pubDate>Mon, 04 Jan 2027 09:00:00 +0000</pubDate>
<description>&lt;p&gt;Stood in the shallows from dawn until the bakery opened, and caught nothing but a cold.&lt;/p&gt;&lt;p&gt;&lt;a href=&quot;https://mastodon.social/tags/fishing&quot; class=&quot;mention hashtag&quot; rel=&quot;tag&quot;&gt;#&lt;span&gt;fishing&lt;/span&gt;&lt;/a&gt; &lt;a href=&quot;https://mastodon.social/tags/winter&quot; class=&quot;mention hashtag&quot; rel=&quot;tag&quot;&gt;#&lt;span&gt;winter&lt;/span&gt;&lt;/a&gt;&lt;/p&gt;</description>
</item>
<item>
<guid isPermaLink="true">https://mastodon.social/@heron/3</guid><link>https://mastodon.social/@heron/3</link><pubDate>Mon, 04 Jan 2027 09:00:00 +0000</pubDate>
<description></description>
<media:content url="https://files.example/1.jpg" type="image/jpeg" medium="image"><media:rating scheme="urn:simple">nonadult</media:rating><media:description type="plain">A heron on the ice</media:description></media:content>
</item>
<item>
<guid isPermaLink="true">https://mastodon.social/@heron/4</guid><link>https://mastodon.social/@heron/4</link><pubDate>Mon, 04 Jan 2027 09:00:00 +0000</pubDate>
<description></description>
<media:content url="https://files.example/1.jpg" type="image/jpeg" medium="image"><media:rating scheme="urn:simple">nonadult</media:rating></media:content>
</item>
</channel></rss>
