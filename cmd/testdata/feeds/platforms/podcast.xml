<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd"><channel>
<title>Harbour Talk</title><link>https://harbour.example/</link>
<item>
<title>Episode 3</title><guid isPermaLink="false">harbour-3</guid><link>https://harbour.example/</link><pubDate>Mon, 04 Jan 2027 09:00:00 +0000</pubDate>
<enclosure url="https://audio.example/3.mp3" length="1000" type="audio/mpeg"/><itunes:duration>31:00</itunes:duration>
<description><![CDATA[<p>Who owns the tide?</p><p><a href="https://tips.example/harbour">Support us</a> | <a href="https://harbour.example/shop">Shop</a></p>]]></description>
</item>
<item>
<title>Episode 2</title><guid isPermaLink="false">harbour-2</guid><link>https://harbour.example/</link><pubDate>Fri, 01 Jan 2027 09:00:00 +0000</pubDate>
<enclosure url="https://audio.example/2.mp3" length="1000" type="audio/mpeg"/><itunes:duration>31:00</itunes:duration>
<itunes:summary>Knots for cold hands.</itunes:summary>
</item>
<item>
<title>Episode 1</title><guid isPermaLink="false">harbour-1</guid><link>https://harbour.example/</link><pubDate>Mon, 28 Dec 2026 09:00:00 +0000</pubDate>
<enclosure url="https://audio.example/1.mp3" length="1000" type="audio/mpeg"/><itunes:duration>31:00</itunes:duration>
<description>Too early.</description>
</item>
</channel></rss>
