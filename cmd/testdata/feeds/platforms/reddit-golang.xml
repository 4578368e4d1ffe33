<?xml version="1.0" encoding="UTF-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>/r/golang/new/.rss</id><title>newest submissions : golang</title><link rel="alternate" href="https://www.reddit.com/r/golang/new/" type="text/html"/>
<entry>
<author><name>/u/heron</name><uri>https://www.reddit.com/user/heron</uri></author><category term="golang" label="r/golang"/>
<content type="html">&lt;table&gt; &lt;tr&gt;&lt;td&gt; &lt;a href=&quot;https://www.reddit.com/r/golang/comments/a1/post/&quot;&gt; &lt;img src=&quot;https://preview.example/1.jpg&quot; alt=&quot;A tide table in Go&quot; /&gt; &lt;/a&gt; &lt;/td&gt;&lt;td&gt; &amp;#32; submitted by &amp;#32; &lt;a href=&quot;https://www.reddit.com/user/heron&quot;&gt; /u/heron &lt;/a&gt; &lt;br/&gt; &lt;span&gt;&lt;a href=&quot;https://tides.example/post?id=7&amp;amp;lang=en&amp;amp;utm_source=reddit&quot;&gt;[link]&lt;/a&gt;&lt;/span&gt; &amp;#32; &lt;span&gt;&lt;a href=&quot;https://www.reddit.com/r/golang/comments/a1/post/&quot;&gt;[comments]&lt;/a&gt;&lt;/span&gt; &lt;/td&gt;&lt;/tr&gt;&lt;/table&gt;</content>
<id>t3_a1</id><link href="https://www.reddit.com/r/golang/comments/a1/post/"/><updated>2027-01-04T09:00:00+00:00</updated><published>2027-01-04T09:00:00+00:00</published><title>A tide table in Go</title>
</entry>
<entry>
<author><name>/u/heron</name><uri>https://www.reddit.com/user/heron</uri></author><category term="golang" label="r/golang"/>
<content type="html">&lt;!-- SC_OFF --&gt;&lt;div class=&quot;md&quot;&gt;&lt;p&gt;It reads from a channel that nobody closes&lt;/p&gt; &lt;/div&gt;&lt;!-- SC_ON --&gt; &amp;#32; submitted by &amp;#32; &lt;a href=&quot;https://www.reddit.com/user/heron&quot;&gt; /u/heron &lt;/a&gt; &lt;br/&gt; &lt;span&gt;&lt;a href=&quot;https://www.reddit.com/r/golang/comments/a2/post/&quot;&gt;[link]&lt;/a&gt;&lt;/span&gt; &amp;#32; &lt;span&gt;&lt;a href=&quot;https://www.reddit.com/r/golang/comments/a2/post/&quot;&gt;[comments]&lt;/a&gt;&lt;/span&gt;</content>
<id>t3_a2</id><link href="https://www.reddit.com/r/golang/comments/a2/post/"/><updated>2027-01-04T09:00:00+00:00</updated><published>2027-01-04T09:00:00+00:00</published><title>Why does my loop never end?</title>
</entry>
<entry>
<author><name>/u/heron</name><uri>https://www.reddit.com/user/heron</uri></author><category term="golang" label="r/golang"/>
<content type="html">&lt;!-- SC_OFF --&gt;&lt;div class=&quot;md&quot;&gt;&lt;p&gt;I rewrote the timer.&lt;/p&gt; &lt;/div&gt;&lt;!-- SC_ON --&gt; &amp;#32; submitted by &amp;#32; &lt;a href=&quot;https://www.reddit.com/user/heron&quot;&gt; /u/heron &lt;/a&gt; &lt;br/&gt; &lt;span&gt;&lt;a href=&quot;https://kiln.example/2.0&quot;&gt;[link]&lt;/a&gt;&lt;/span&gt; &amp;#32; &lt;span&gt;&lt;a href=&quot;https://www.reddit.com/r/golang/comments/a3/post/&quot;&gt;[comments]&lt;/a&gt;&lt;/span&gt;</content>
<id>t3_a3</id><link href="https://www.reddit.com/r/golang/comments/a3/post/"/><updated>2027-01-04T09:00:00+00:00</updated><published>2027-01-04T09:00:00+00:00</published><title>Kiln 2.0</title>
</entry>
<entry>
<author><name>/u/heron</name><uri>https://www.reddit.com/user/heron</uri></author><category term="golang" label="r/golang"/>
<content type="html"> &amp;#32; submitted by &amp;#32; &lt;a href=&quot;https://www.reddit.com/user/heron&quot;&gt; /u/heron &lt;/a&gt; &lt;br/&gt; &lt;span&gt;&lt;a href=&quot;/r/boats/comments/b1/post/&quot;&gt;[link]&lt;/a&gt;&lt;/span&gt; &amp;#32; &lt;span&gt;&lt;a href=&quot;https://www.reddit.com/r/golang/comments/a4/post/&quot;&gt;[comments]&lt;/a&gt;&lt;/span&gt;</content>
<id>t3_a4</id><link href="https://www.reddit.com/r/golang/comments/a4/post/"/><updated>2027-01-04T09:00:00+00:00</updated><published>2027-01-04T09:00:00+00:00</published><title>Seen in another subreddit</title>
</entry>
</feed>
