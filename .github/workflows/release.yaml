name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # to compare with the previous release
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache: false # a release is built from its sources alone
      - name: Check that the tag is the chart's version
        run: |
          version=$(make -s version)
          if [ "v$version" != "$GITHUB_REF_NAME" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but the build is $version. Set appVersion in charts/bitflow/Chart.yaml."
            exit 1
          fi
      - run: make breaking
      - run: make test
      - run: make images ARCH=amd64,arm64
      - run: helm package charts/bitflow --destination dist
      # Last, as its checksums cover all of dist/.
      - run: make dist PLATFORMS="linux/amd64 linux/arm64"
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/
          if-no-files-found: error

  # Only this job may write, and it runs none of the project's code.
  draft:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
