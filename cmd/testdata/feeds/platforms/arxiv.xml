<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:arxiv="http://arxiv.org/schemas/atom"><channel>
<title>cs.DL, cs.IR updates on arXiv.org</title><link>http://rss.arxiv.org/rss/cs.DL+cs.IR</link>
<item>
<title>Shelving in Linear Time</title><link>https://arxiv.org/abs/2701.00001</link>
<description>arXiv:2701.00001v1 Announce Type: new 
Abstract: We shelve $n$ books on $k&lt;n$ shelves &amp; prove that no method is faster.</description>
<guid isPermaLink="false">oai:arXiv.org:2701.00001v1</guid><category>cs.DL</category><pubDate>Mon, 04 Jan 2027 00:00:00 -0500</pubDate><arxiv:announce_type>new</arxiv:announce_type><dc:creator>A. Heron, B. Wren</dc:creator>
</item>
<item>
<title>A Census of Card Catalogues</title><link>https://arxiv.org/abs/2701.00002</link>
<description>arXiv:2701.00002v1 Announce Type: cross 
Abstract: We count the card catalogues that are still in use. Each drawer was opened, weighed and closed again by a machine. Each drawer was opened, weighed and closed again by a machine. Each drawer was opened, weighed and closed again by a machine. Each drawer was opened, weighed and closed again by a machine. Each drawer was opened, weighed and closed again by a machine. </description>
<guid isPermaLink="false">oai:arXiv.org:2701.00002v1</guid><category>cs.DL</category><pubDate>Mon, 04 Jan 2027 00:00:00 -0500</pubDate><arxiv:announce_type>cross</arxiv:announce_type><dc:creator>A. Heron, B. Wren</dc:creator>
</item>
<item>
<title>An Older Paper</title><link>https://arxiv.org/abs/2601.00003</link>
<description>arXiv:2601.00003v2 Announce Type: replace-cross 
Abstract: We correct a proof.</description>
<guid isPermaLink="false">oai:arXiv.org:2601.00003v2</guid><category>cs.DL</category><pubDate>Mon, 04 Jan 2027 00:00:00 -0500</pubDate><arxiv:announce_type>replace-cross</arxiv:announce_type><dc:creator>A. Heron, B. Wren</dc:creator>
</item>
</channel></rss>
