<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0"><channel>
<title>Hacker News</title><link>https://news.ycombinator.com/</link>
<item>
<title>The lighthouse keeper&#x27;s log</title><link>https://coast.example/log</link><pubDate>Mon, 04 Jan 2027 09:00:00 +0000</pubDate><comments>https://news.ycombinator.com/item?id=101</comments><description><![CDATA[<a href="https://news.ycombinator.com/item?id=101">Comments</a>]]></description>
</item>
<item>
<title>Ask HN: How do you store seeds?</title><link>https://news.ycombinator.com/item?id=102</link><pubDate>Mon, 04 Jan 2027 09:00:00 +0000</pubDate><comments>https://news.ycombinator.com/item?id=102</comments><description><![CDATA[<a href="https://news.ycombinator.com/item?id=102">Comments</a>]]></description>
</item>
</channel></rss>
