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
    timeout-minutes: 55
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

      # Only what rsas-fetch remembers. The site never comes from a cache, because an old copy
      # would fork history. A pull request's workflow can read this cache, and so the feeds' full text.
      - uses: actions/cache/restore@v6
        with:
          path: .cache/fetch
          key: rsas-fetch-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: rsas-fetch-

      # A branch that is missing or cannot be fetched fails the run. It is never a fresh start.
      - name: Check out the site
        env:
          INIT: ${{ inputs.init }}
          TOKEN: ${{ github.token }}
          RSAS_KEY: ${{ secrets.RSAS_KEY }}
          RSAS_CACHE: .cache
        run: |
          if [ "$INIT" = true ]; then
            url=$(curl -fsS -H "Authorization: Bearer $TOKEN" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/pages" |
              jq -er .html_url)
            git worktree add --detach --no-checkout site
            git -C site switch --orphan gh-pages
            # Scheduled runs can be over an hour late, so promise less than the schedule.
            bin/rsas-pack --init --site site --cadence 2h --title "$GITHUB_REPOSITORY" --url "$url"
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

      - name: Publish
        timeout-minutes: 20
        env:
          RSAS_KEY: ${{ secrets.RSAS_KEY }}
          RSAS_CACHE: .cache
          # Add a line here for each ${NAME} secret in feeds.toml.
        run: |
          bin/rsas-publish feeds.toml site
          bin/rsas-sign --public > site.pub

      # After a failure too: the cache then holds polls that the next run must publish.
      - uses: actions/cache/save@v6
        if: always()
        with:
          path: .cache/fetch
          key: rsas-fetch-${{ github.run_id }}-${{ github.run_attempt }}

      # Without force: of two runners that start from one head, only the first gets
      # to push, and the other fails here, before its site is served.
      - name: Push
        working-directory: site
        run: |
          git add --all
          git -c user.name=rsas -c user.email=rsas@invalid commit --quiet --allow-empty --message Publish
          git push origin HEAD:refs/heads/gh-pages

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
          api --json @request.json -o deployment.json "$deployments" || { cat deployment.json >&2; exit 1; }

          for _ in $(seq 120); do
            status=$(api "$deployments/$commit" | jq -r .status) || status=unknown
            case $status in
              succeed) exit ;;
              deployment_failed | deployment_content_failed | deployment_perms_error) break ;;
              deployment_cancelled | deployment_lost) break ;;
            esac
            sleep 5
          done
          echo "The deployment ended as $status. The next run deploys these records too." >&2
          exit 1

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
