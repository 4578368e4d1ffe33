<?xml version="1.0" encoding="UTF-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>tag:github.com,2008:https://github.com/potter/kiln/releases</id><title>Release notes from kiln</title>
<entry>
<id>tag:github.com,2008:Repository/1/v1.2.0</id><updated>2027-01-04T09:00:00Z</updated>
<link rel="alternate" type="text/html" href="https://github.com/potter/kiln/releases/tag/v1.2.0"/><title>v1.2.0</title>
<content type="html">&lt;h2&gt;v1.2.0&lt;/h2&gt;
&lt;ul&gt;
&lt;li&gt;Timers survive a restart.&lt;/li&gt;
&lt;/ul&gt;</content><author><name>potter</name></author>
</entry>
<entry>
<id>tag:github.com,2008:Repository/1/v1.1.1</id><updated>2027-01-04T09:00:00Z</updated>
<link rel="alternate" type="text/html" href="https://github.com/potter/kiln/releases/tag/v1.1.1"/><title>v1.1.1</title>
<content type="html">No content.</content><author><name>potter</name></author>
</entry>
<entry>
<id>tag:github.com,2008:Repository/1/v1.1.0</id><updated>2027-01-04T09:00:00Z</updated>
<link rel="alternate" type="text/html" href="https://github.com/potter/kiln/releases/tag/v1.1.0"/><title>Kiln 1.1: cooling curves</title>
<content type="html">&lt;p&gt;Adds cooling curves.&lt;/p&gt;</content><author><name>potter</name></author>
</entry>
</feed>
