#!/bin/sh
# Fetches on several machines with GNU parallel, and publishes on this one.
#
#   publish-sharded.sh REGISTRY SITE KEY LOGIN...
#
# Each LOGIN is an ssh host, or : for this machine, and takes one shard. It needs
# rsas-fetch on its PATH, the registry at the same absolute path, and the
# registry's secrets. Only this machine needs the site, the key and flock.
#
# Each machine keeps its sources' state, its held polls, and in its outbox the polls that
# this one has yet to publish. So change the logins only after a run that succeeded. A shard
# has no copy of the archive, so it cannot notice a gap just before its first poll of a source.
set -eu
registry=$1 site=$2 key=$3
shift 3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

# Runs take turns, on the lock that rsas-publish uses.
exec 9<"$site/rsas/archive"
flock 9

# on LOGIN SCRIPT ARGUMENT... runs a script there, with this standard input.
on() {
	where=$1 script=$2
	shift 2
	parallel --will-cite --sshlogin "1/$where" --pipe --block 32M --recend '' --quote sh -c "$script" sh "$@" 9<&-
}
failed() { echo "shard $i on $login failed" | tee -a "$work/failed" >&2; }

# A shard is sent the files that name the publication and its sources. It sends back its
# report, a copy of each run in its outbox, and their paths.
# shellcheck disable=SC2016 # the remote shell expands these
fetch='set -e; d=$(mktemp -d); trap "rm -rf \"$d\"" EXIT
	mkdir -p "$d/site" "$d/out/runs"; tar -xmf - -C "$d/site"
	rsas-fetch --site "$d/site" --outbox --shard "$1" --report "$d/out/report" "$2" >"$d/out/paths" ||
		: >"$d/out/failed"
	while IFS= read -r run; do cp -R "$run" "$d/out/runs"; done <"$d/out/paths"
	tar -cf - -C "$d/out" .'
# shellcheck disable=SC2016
remove='while IFS= read -r run; do rm -rf "$run" || exit; done'

(cd "$site" && find .well-known/rsas.json rsas/feed.json rsas/sources.json 2>/dev/null | tar -chf - -T -) >"$work/site"
i=0
for login; do
	i=$((i + 1))
	{
		mkdir "$work/shard$i"
		if on "$login" "$fetch" "$i/$#" "$registry" <"$work/site" >"$work/tar$i"; then
			tar -xmf "$work/tar$i" -C "$work/shard$i" || rm -rf "$work/shard$i"
		fi
		if [ ! -e "$work/shard$i/paths" ] || [ -e "$work/shard$i/failed" ]; then failed; fi
	} &
done
wait

# Only the reports of all shards together can show that a source has left the registry.
# The sources of a shard that is down keep their status.
for report in "$work"/shard*/report; do
	[ ! -f "$report" ] || cat "$report"
done >"$work/report"
report=$work/report
[ -s "$report" ] || report=

for run in "$work"/shard*/runs/*; do
	# A shard without sources leaves an empty run, which is no sign that polling works.
	[ -n "$(find "$run" -type f -size +0 2>/dev/null)" ] || continue
	cp "$site/rsas/feed.json" "$work/head"
	rsas-mint --site "$site" "$run" >"$work/minted"
	rsas-sign --key "$key" <"$work/minted" >"$work/signed"
	rsas-pack --site "$site" --key "$key" --minted-against "$work/head" ${report:+"--report=$report"} <"$work/signed"
done

# Every stage has succeeded, so the shards can let go of what they sent.
i=0
for login; do
	i=$((i + 1))
	[ ! -s "$work/shard$i/paths" ] || on "$login" "$remove" <"$work/shard$i/paths" || failed &
done
wait
[ ! -e "$work/failed" ]
