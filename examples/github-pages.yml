# Publishes to GitHub Pages every hour. In a copy of the RSAS repository:
#
#   1. Add your feeds.toml at the top, and this file as .github/workflows/publish.yml.
#   2. Make a key with rsas-sign --new-key, and store the file's text as the secret RSAS_KEY.
#   3. Under Settings, Pages, choose GitHub Actions as the source.
#   4. Run the workflow once by hand, with "init" ticked.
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

jobs:
  publish:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    environment: github-pages
    steps:
      - uses: actions/checkout@v5

      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod

      - name: Build
        run: make build

      # Only what rsas-fetch remembers. An old copy of it costs some requests; the
      # site never comes from a cache, because an old copy of that would fork history.
      - uses: actions/cache@v4
        with:
          path: .cache/fetch
          key: rsas-fetch-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: rsas-fetch-

      # A branch that is missing or cannot be fetched fails the run. It is never a fresh start.
      - name: Check out the site
        env:
          INIT: ${{ inputs.init }}
          RSAS_KEY: ${{ secrets.RSAS_KEY }}
          RSAS_CACHE: .cache
        run: |
          if [ "$INIT" = true ]; then
            git worktree add --detach --no-checkout site
            git -C site switch --orphan gh-pages
            # Scheduled runs can be over an hour late, so promise less than the schedule.
            bin/rsas-pack --init --site site --cadence 2h --title "$GITHUB_REPOSITORY"
            touch site/.nojekyll
            echo '* -text' > site/.gitattributes
          else
            git fetch --depth 1 origin gh-pages
            git worktree add --detach site FETCH_HEAD
          fi

      - name: Publish
        env:
          RSAS_KEY: ${{ secrets.RSAS_KEY }}
          RSAS_CACHE: .cache
        run: bin/rsas-publish feeds.toml site

      # Without force: of two runners that start from one head, only the first gets
      # to push, and the other fails here, before its site is served.
      - name: Push
        working-directory: site
        run: |
          git add --all
          git -c user.name=rsas -c user.email=rsas@invalid commit --quiet --allow-empty --message Publish
          git push origin HEAD:refs/heads/gh-pages

      - uses: actions/upload-pages-artifact@v5
        with:
          path: site
          include-hidden-files: true # or .well-known is left out

      - uses: actions/deploy-pages@v4
