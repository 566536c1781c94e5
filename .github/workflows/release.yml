name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # The x86-64 one makes the installer for Windows too. Programs built on Debian 12 run on later systems.
  linux:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, arch: amd64 }
          - { runner: ubuntu-24.04-arm, arch: arm64 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    container:
      image: debian:12
      options: --privileged
    steps:
      - run: |
          apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Build before any key is at hand
        run: make build image ${{ matrix.arch == 'amd64' && 'windows' || '' }}
      - name: Package
        env:
          CERTIFICATE: ${{ secrets.WINDOWS_CERTIFICATE }}
          WINDOWS_CERTIFICATE_PASSWORD: ${{ secrets.WINDOWS_CERTIFICATE_PASSWORD }}
          WINDOWS_TIMESTAMP_URL: ${{ vars.WINDOWS_TIMESTAMP_URL }}
        run: |
          if [ -n "$CERTIFICATE" ]; then
            export WINDOWS_CERTIFICATE="$RUNNER_TEMP/certificate.p12"
            printf %s "$CERTIFICATE" | base64 --decode >"$WINDOWS_CERTIFICATE"
          fi
          make package
      - uses: actions/upload-artifact@v4
        with:
          name: dist-linux-${{ matrix.arch }}
          path: dist/belljar-*
          compression-level: 0
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        with:
          name: image-${{ matrix.arch }}
          path: build/belljar-image-*
          compression-level: 0
          if-no-files-found: error
          retention-days: 1

  # These runners can start no machine to build the image in, so they are handed it.
  macos:
    needs: linux
    strategy:
      matrix:
        include:
          - { runner: macos-15, arch: arm64 }
          - { runner: macos-15-intel, arch: amd64 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false
      - uses: actions/download-artifact@v5
        with:
          name: image-${{ matrix.arch }}
          path: build
      - name: Build before any key is at hand
        run: make build
      - name: Package
        env:
          CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE }}
          CERTIFICATE_PASSWORD: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
          MACOS_IDENTITY: ${{ vars.MACOS_IDENTITY }}
          APPLE_ID: ${{ secrets.APPLE_ID }}
          APPLE_PASSWORD: ${{ secrets.APPLE_PASSWORD }}
          APPLE_TEAM: ${{ vars.APPLE_TEAM }}
        run: |
          if [ -n "$CERTIFICATE" ]; then
            keychain="$RUNNER_TEMP/release.keychain-db" password=$(uuidgen)
            printf %s "$CERTIFICATE" | base64 --decode >"$RUNNER_TEMP/certificate.p12"
            security create-keychain -p "$password" "$keychain"
            security set-keychain-settings "$keychain"
            security unlock-keychain -p "$password" "$keychain"
            security import "$RUNNER_TEMP/certificate.p12" -P "$CERTIFICATE_PASSWORD" -T /usr/bin/codesign -k "$keychain"
            security set-key-partition-list -S apple-tool:,apple: -k "$password" "$keychain" >/dev/null
            security list-keychains -d user -s "$keychain" login.keychain
          fi
          if [ -n "$APPLE_ID" ]; then
            export MACOS_NOTARY_PROFILE=belljar
            xcrun notarytool store-credentials belljar --apple-id "$APPLE_ID" --password "$APPLE_PASSWORD" --team-id "$APPLE_TEAM"
          fi
          make package IMAGE_FILE="$(echo "$PWD"/build/belljar-image-*)"
      - uses: actions/upload-artifact@v4
        with:
          name: dist-macos-${{ matrix.arch }}
          path: dist/belljar-*
          compression-level: 0
          if-no-files-found: error

  draft:
    if: ${{ github.ref_type == 'tag' }}
    needs: [linux, macos]
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: dist-*
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum belljar-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes belljar-* SHA256SUMS
