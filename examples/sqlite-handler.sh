#!/bin/sh
# Keeps the current items and sources of any number of publications in one SQLite database (3.38 or later).
#
#   rsas-verify --pin news.pub --state news --exec 'sqlite-handler.sh items.db news' URL
#   rsas-verify --pin news.pub --sources    --exec 'sqlite-handler.sh items.db news' URL
#
# The second argument is your own name for the publication. It is part of every key, because two
# publications can mint the same id and rev for different content. docs/consuming.md has queries.
#
# With --forget, it removes a publication's items, as you must before you accept a rewritten history.
set -eu
forget=0
if [ $# -eq 3 ] && [ "$3" = --forget ]; then
	forget=1
	exec < /dev/null
elif [ $# -ne 2 ]; then
	echo "usage: sqlite-handler.sh DATABASE PUBLICATION [--forget] < lines" >&2
	exit 2
fi
publication=$(printf %s "$2" | sed "s/'/''/g")

# Each line is imported whole, as data: JSON never holds the separator \037.
exec sqlite3 -batch -bail -init /dev/null "$1" '.timeout 60000' \
	'CREATE TEMP TABLE batch (line TEXT)' '.mode ascii' '.separator "\037" "\n"' ".import '|cat' batch" "
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS latest (
	publication TEXT, id TEXT, rev INTEGER, source TEXT, at TEXT, title TEXT, link TEXT, summary TEXT,
	withdrawn INTEGER, record TEXT, PRIMARY KEY (publication, id));
CREATE INDEX IF NOT EXISTS by_source ON latest (publication, source, at);
CREATE INDEX IF NOT EXISTS by_time ON latest (at);
CREATE TABLE IF NOT EXISTS sources (
	publication TEXT, source TEXT, name TEXT, status TEXT, tags TEXT, PRIMARY KEY (publication, source));
CREATE VIEW IF NOT EXISTS items AS SELECT * FROM latest WHERE NOT withdrawn;
CREATE VIEW IF NOT EXISTS tags AS SELECT publication, source, value AS tag FROM sources, json_each(sources.tags);

DELETE FROM latest WHERE $forget AND publication = '$publication';

-- A withdrawal keeps its row, so that an older revision that arrives again changes nothing.
INSERT INTO latest
SELECT '$publication', line->>'id', line->>'rev', line->>'source',
	coalesce(line->>'published_at', line->>'observed_at'),
	line->>'title', line->>'link', line->>'summary', coalesce(line->>'withdrawn', 0), line
FROM batch WHERE line->>'rev' IS NOT NULL
ON CONFLICT DO UPDATE SET (rev, at, title, link, summary, withdrawn, record) =
	(excluded.rev, excluded.at, excluded.title, excluded.link, excluded.summary, excluded.withdrawn, excluded.record)
	WHERE excluded.rev >= rev;

REPLACE INTO sources
SELECT '$publication', line->>'id', line->>'name', line->>'status', line->>'tags'
FROM batch WHERE line->>'rev' IS NULL;
COMMIT;"
