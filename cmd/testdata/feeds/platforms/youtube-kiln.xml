<?xml version="1.0" encoding="UTF-8"?>
<feed xmlns="http://www.w3.org/2005/Atom" xmlns:media="http://search.yahoo.com/mrss/" xmlns:yt="http://www.youtube.com/xml/schemas/2015">
<id>yt:channel:aB3dE5fG7hI9jK1lM3nO5p</id><title>Kiln Notes</title>
<entry>
<id>yt:video:vid00000001</id><yt:videoId>vid00000001</yt:videoId><title>Firing to cone 10</title><link rel="alternate" href="https://www.youtube.com/watch?v=vid00000001"/>
<published>2027-01-04T09:00:00+00:00</published><updated>2027-01-05T10:00:00+00:00</updated>
<media:group><media:title>Firing to cone 10</media:title><media:content url="https://www.youtube.com/v/vid00000001?version=3" type="application/x-shockwave-flash"/>
<media:description>Twelve hours &amp; one cracked shelf.

0:00 Loading</media:description>
<media:community><media:statistics views="120"/></media:community></media:group>
</entry>
<entry>
<id>yt:video:vid00000002</id><yt:videoId>vid00000002</yt:videoId><title>Glaze in 30 seconds</title><link rel="alternate" href="https://www.youtube.com/shorts/vid00000002"/>
<published>2027-01-04T09:00:00+00:00</published><updated>2027-01-05T10:00:00+00:00</updated>
<media:group><media:title>Glaze in 30 seconds</media:title><media:content url="https://www.youtube.com/v/vid00000002?version=3" type="application/x-shockwave-flash"/>
<media:description></media:description>
<media:community><media:statistics views="120"/></media:community></media:group>
</entry>
</feed>
