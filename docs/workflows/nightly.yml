name: Search for new tests
on:
  schedule:
    - cron: "0 3 * * *"
permissions:
  contents: read
env:
  EVOTEST_GIT: ${{ vars.EVOTEST_GIT }}
jobs:
  search:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      - uses: actions/checkout@v5
      - run: cargo install --locked --git "$EVOTEST_GIT" cargo-evotest
      - run: cargo evotest --time 10m --seed "$GITHUB_RUN_NUMBER" --shard "$SHARD/4" --bundle "$SHARD.json"
        env:
          SHARD: ${{ matrix.shard }}
      - uses: actions/upload-artifact@v4
        with:
          name: bundle-${{ matrix.shard }}
          path: ${{ matrix.shard }}.json
  merge:
    needs: search
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: cargo install --locked --git "$EVOTEST_GIT" cargo-evotest
      - uses: actions/download-artifact@v5
        with:
          pattern: bundle-*
          path: bundles
          merge-multiple: true
      - run: cargo evotest merge bundles/*.json --dry-run --html evotest.html > evotest.diff
      - uses: actions/upload-artifact@v4
        with:
          name: evotest
          path: evotest.*
