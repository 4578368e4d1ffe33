# Publishes to GitHub Pages every hour. In a copy of the RSAS repository:
#
#   1. Add your feeds.toml at the top, and this file as .github/workflows/publish.yml.
#   2. Make a key with rsas-sign --new-key, and store the file's text as the secret RSAS_KEY.
#   3. Under Settings, Pages, choose GitHub Actions as the source.
#   4. Run the workflow once by hand, with "init" ticked.
#   5. Watch the site from another machine, with the last line of examples/crontab.
#
# Step 5 matters, because a run that never starts does not fail. GitHub turns off the schedule
# of a public repository after 60 days without activity, and does not promise that this
# workflow's own pushes count. Turn it on again under Actions, publish, Enable workflow.
#
# The site lives on the branch gh-pages, which is its only copy: protect it from
# deletion and force pushes.
#
# A run's summary says, once, each thing that needs you. To look at held polls, run the
# workflow by hand with "held" ticked. Whoever can read the repository can read the summary.
#
# Held polls, those not yet pushed, and the sources' state are in the Actions cache, which GitHub
# evicts after 7 days without use, or when it is full. Those polls are then lost, but the site is
# safe: every feed is read afresh, and one that has moved on past the archive is marked with a gap.
#
# Substack refuses GitHub's runners. To follow it, publish from a machine of your own.
name: publish

on:
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:
    inputs:
      init:
        description: Start a new, empty publication
        type: boolean
        default: false
      held:
        description: List the items of held polls in the summary
        type: boolean
        default: false

permissions:
  contents: write
  pages: write
  id-token: write

concurrency:
  group: publish
  cancel-in-progress: false

defaults:
  run:
    shell: bash # which adds pipefail

jobs:
  publish:
    runs-on: ubuntu-latest
    timeout-minutes: 80
    environment: github-pages
    steps:
      - uses: actions/checkout@v7

      # Not go-version-file, which would install the release in go.mod without its patches.
      - uses: actions/setup-go@v7
        with:
          go-version: 1.27.x
          check-latest: true

      - name: Build
        run: make build

      # The site never comes from a cache, because an old copy would fork history.
      # A pull request's workflow can read this cache, and so the feeds' items.
      - uses: actions/cache/restore@v6
        with:
          path: .cache/state
          key: rsas-state-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: rsas-state-

      # A branch that is missing or cannot be fetched fails the run. It is never a fresh start.
      - name: Check out the site
        env:
          INIT: ${{ inputs.init }}
          TOKEN: ${{ github.token }}
          RSAS_KEY: ${{ secrets.RSAS_KEY }}
          RSAS_CACHE: .cache/state
        run: |
          if [ "$INIT" = true ]; then
            if git ls-remote --exit-code origin refs/heads/gh-pages; then
              echo 'The branch gh-pages exists. Run the workflow without "init".' >&2
              exit 1
            fi
            url=$(curl -fsS -H "Authorization: Bearer $TOKEN" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/pages" |
              jq -er .html_url)
            git worktree add --detach --no-checkout site
            git -C site switch --orphan gh-pages
            bin/rsas-pack --init --site site --title "$GITHUB_REPOSITORY" --url "$url"
            touch site/.nojekyll
            echo '* -text' > site/.gitattributes
          else
            git fetch --depth 1 origin gh-pages
            git worktree add --detach site FETCH_HEAD
          fi
          # The address that you share leads to the landing page.
          if [ ! -e site/index.html ]; then
            echo '<!doctype html><meta http-equiv="refresh" content="0; url=rsas/">' > site/index.html
          fi

      # A run may wait 15 minutes for hosts that limit its rate. If polling fails, what
      # waits in the outbox is still published, and the last step fails the run.
      - name: Poll
        id: poll
        timeout-minutes: 25
        env:
          RSAS_CACHE: .cache/state
          # Add a line here for each ${NAME} secret in feeds.toml.
        run: |
          bin/rsas-fetch -q --site site --outbox feeds.toml > runs 2> notices || touch poll-failed
          test -s runs

      # This works on a copy of the state, which counts only once the site is pushed.
      # GitHub's hourly schedules have gaps of over six hours. A site is stale after three
      # cadences, so a cadence of 4h allows for twelve.
      - name: Publish
        timeout-minutes: 15
        env:
          RSAS_KEY: ${{ secrets.RSAS_KEY }}
          RSAS_CACHE: .cache/next
        run: |
          exec 2> stages.log
          trap 'cat stages.log >> notices' ERR
          cp -R .cache/state .cache/next
          cp site/rsas/feed.json first.json
          while IFS= read -r run; do
            run=.cache/next/${run#*.cache/state/}
            report=$run/report # which a run that was cut short lacks
            [ -f "$report" ] || report=
            cp site/rsas/feed.json head.json
            bin/rsas-mint --site site "$run" > minted
            bin/rsas-sign < minted > signed
            bin/rsas-pack --site site --cadence 4h --minted-against head.json ${report:+"--report=$report"} < signed
            rm -r "$run"
          done < runs
          bin/rsas-sign --public > site.pub
          bin/rsas-verify -q --pin site.pub --extends first.json --since now site

      # Without force: of two runners that start from one head, only the first gets
      # to push. The other fails here, before its site is served, and keeps its polls.
      - name: Push
        timeout-minutes: 10
        run: |
          git -C site add --all
          git -C site -c user.name=rsas -c user.email=rsas@invalid commit --quiet --allow-empty --message Publish
          git -C site push origin HEAD:refs/heads/gh-pages
          mv .cache/state .cache/previous
          mv .cache/next .cache/state

      - uses: actions/cache/save@v6
        if: always() && steps.poll.outcome != 'skipped'
        with:
          path: .cache/state
          key: rsas-state-${{ github.run_id }}-${{ github.run_attempt }}

      # These lines quote feeds. Indented, they are plain text in the summary, and between
      # the two marks the runner takes no command from them.
      - name: Summarize
        if: always() && steps.poll.outcome != 'skipped'
        env:
          HELD: ${{ inputs.held }}
        run: |
          if [ "$HELD" = true ]; then
            find .cache/state -path '*/held/*.ndjson' -exec jq -c '{source, observed_at, title, link}' {} + >> notices
          fi
          tr '\r' ' ' < notices | sed 's/^/    /' >> "$GITHUB_STEP_SUMMARY"
          mark=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
          printf '::stop-commands::%s\n%s\n::%s::\n' "$mark" "$(cat notices)" "$mark"

      - uses: actions/upload-pages-artifact@v5
        id: artifact
        with:
          name: site-${{ github.run_attempt }} # a re-run cannot use a name again
          path: site
          include-hidden-files: true # or .well-known is left out

      # Not actions/deploy-pages, which names a deployment by the commit that the workflow ran
      # from. Every hourly run shares that, and Pages may report success for a name that it has
      # seen and go on serving the old files. The name must be a commit, so use the one just pushed.
      - name: Deploy
        timeout-minutes: 12
        env:
          TOKEN: ${{ github.token }}
          ARTIFACT: ${{ steps.artifact.outputs.artifact_id }}
        run: |
          api() { curl -sS --fail-with-body --retry 3 --max-time 60 -H "Authorization: Bearer $TOKEN" "$@"; }
          deployments=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/pages/deployments
          commit=$(git -C site rev-parse HEAD)

          TOKEN=$ACTIONS_ID_TOKEN_REQUEST_TOKEN api -o identity.json "$ACTIONS_ID_TOKEN_REQUEST_URL"
          jq --argjson artifact "$ARTIFACT" --arg commit "$commit" \
            '{artifact_id: $artifact, pages_build_version: $commit, oidc_token: .value}' identity.json > request.json
          echo "$deployments/$commit" > pending
          api --json @request.json -o deployment.json "$deployments" || { cat deployment.json >&2; exit 1; }

          for _ in $(seq 120); do
            status=$(api "$deployments/$commit" | jq -r .status) || status=unknown
            case $status in
              succeed | deployment_failed | deployment_content_failed | deployment_perms_error | \
                deployment_cancelled | deployment_lost) rm pending && break ;;
            esac
            sleep 5
          done
          if [ "$status" != succeed ]; then
            echo "The deployment ended as $status. The next run deploys these records too." >&2
            exit 1
          fi

      # A deployment that is left pending blocks the next.
      - name: Cancel an unfinished deployment
        if: failure() || cancelled()
        env:
          TOKEN: ${{ github.token }}
        run: |
          if [ -e pending ]; then
            curl -sS --fail-with-body --retry 3 --max-time 30 -H "Authorization: Bearer $TOKEN" \
              -X POST "$(cat pending)/cancel"
          fi

      # Pages may serve a file from its cache for ten minutes.
      - name: Verify the live site
        run: |
          url=$(jq -er .page_url deployment.json)
          is_live() { curl -fsSL --max-time 30 "${url%/}/$1" | cmp -s - "site/$1"; }
          for _ in $(seq 66); do
            if is_live rsas/feed.json && is_live .well-known/rsas.json &&
              bin/rsas-verify --pin site.pub --extends site/rsas/feed.json --since now "$url"; then
              exit
            fi
            sleep 10
          done
          echo "$url does not serve the site that was just published." >&2
          exit 1

      - name: Fail if polling did
        run: test ! -e poll-failed
