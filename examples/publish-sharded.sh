#!/bin/sh
# Fetches on several machines with GNU parallel, into one mint and one pack.
#
#   publish-sharded.sh REGISTRY SITE KEY LOGIN...
#
# Each LOGIN is an ssh host, or : for this machine, and takes one shard. It needs
# rsas-fetch on its PATH, the registry at the same absolute path, and the
# registry's secrets. Only this machine needs the site, the key and flock.
#
# Shard I always runs on login I, whose cache knows how politely to treat its hosts
# and holds its unpublished polls. So change the logins only after a run that succeeded.
set -eu
registry=$1 site=$2 key=$3
shift 3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

# Runs take turns, on the lock that rsas-publish uses.
exec 9<"$site/rsas/archive"
flock 9

# These two files tell rsas-fetch --site what has been published. A shard keeps
# them under a name that stays the same from run to run.
(cd "$site" && find rsas/feed.json rsas/sources.json 2>/dev/null | tar -chf - -T -) >"$work/published"
name=$(cd "$site" && pwd | cksum | cut -d ' ' -f 1)

# A shard prints its items, its report, and a line to show that none of it was cut off.
# shellcheck disable=SC2016 # the remote shell expands these
fetch='d=${RSAS_CACHE:-$HOME/.cache/rsas}/shards/$3; rm -rf "$d"; mkdir -p "$d" && tar -xmf - -C "$d" || exit
	rsas-fetch --site "$d" --shard "$1" --report "$d/report" "$2"; s=$?
	[ $s -le 1 ] && cat "$d/report" && echo end; exit $s'

# If a shard fails, the others are still published. The sources of one that could
# not be reached keep their last known status.
i=0
for login; do
	i=$((i + 1))
	{
		parallel --will-cite --sshlogin "1/$login" --pipe --block 32M --recend '' --quote \
			sh -c "$fetch" sh "$i/$#" "$registry" "$name-$i" <"$work/published" >"$work/shard$i" ||
			echo "shard $i on $login failed" | tee -a "$work/failed" >&2
		[ "$(tail -n 1 "$work/shard$i")" = end ] || : >"$work/shard$i"
	} 9<&- &
done
wait

grep -h '^{"type":"source"' "$work"/shard* >"$work/report"
grep -h '^{"type":"item"' "$work"/shard* | rsas-mint --site "$site" >"$work/minted"
rsas-sign --key "$key" <"$work/minted" >"$work/signed"
rsas-pack --site "$site" --key "$key" --report "$work/report" <"$work/signed"
[ ! -e "$work/failed" ]
