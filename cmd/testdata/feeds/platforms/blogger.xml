<?xml version="1.0" encoding="UTF-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>tag:blogger.com,1999:blog-11</id><title type='text'>Cellar Book</title><link rel='alternate' type='text/html' href='https://cellar.blogspot.com/'/><link rel='self' type='application/atom+xml' href='https://www.blogger.com/feeds/11/posts/default'/>
<entry>
<id>tag:blogger.com,1999:blog-11.post-22</id><published>2027-01-04T01:00:00.000-08:00</published><updated>2027-01-05T01:00:00.000-08:00</updated><title type='text'>Racking day</title>
<content type='html'>&lt;table class=&quot;tr-caption-container&quot;&gt;&lt;tbody&gt;&lt;tr&gt;&lt;td&gt;&lt;a href=&quot;https://images.example/1.jpg&quot;&gt;&lt;img src=&quot;https://images.example/1.jpg&quot;/&gt;&lt;/a&gt;&lt;/td&gt;&lt;/tr&gt;&lt;tr&gt;&lt;td class=&quot;tr-caption&quot;&gt;The third cask&lt;/td&gt;&lt;/tr&gt;&lt;/tbody&gt;&lt;/table&gt;The cider has cleared.&amp;nbsp;&lt;br /&gt;</content>
<link rel='replies' type='application/atom+xml' href='https://cellar.blogspot.com/feeds/22/comments/default'/><link rel='replies' type='text/html' href='https://cellar.blogspot.com/2027/01/racking.html#comment-form'/>
<link rel='self' type='application/atom+xml' href='https://www.blogger.com/feeds/11/posts/default/22'/><link rel='alternate' type='text/html' href='https://cellar.blogspot.com/2027/01/racking.html'/>
</entry>
</feed>
