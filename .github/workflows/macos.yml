name: macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # The guest image can be built only on Linux. Only Intel runners can boot it.
  image:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      image: debian:13
      options: --privileged
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: BELLJAR_IMAGES="$PWD/build/images" make image
      - uses: actions/upload-artifact@v4
        with:
          name: images-amd64
          path: build/images
          retention-days: 7

  test:
    needs: image
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      BELLJAR_IMAGES: ${{ github.workspace }}/build/images
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Build and sign
        run: |
          make build
          codesign --verify --strict bin/belljar-vz
          codesign --display --entitlements - --xml bin/belljar-vz | grep -q com.apple.security.virtualization
      - name: Test
        run: BELLJAR_TEST_BIN="$PWD/bin" go test -tags ci ./app/... ./assets/... ./guest/... ./hypervisor/... ./ui/... ./vzmac/...
      # On Apple silicon a runner can start no machine, so only the entitlement must pass.
      - name: Doctor
        if: ${{ !cancelled() }}
        run: |
          bin/belljar doctor --json > doctor.json || true
          bin/belljar quit
          cat doctor.json
          jq --exit-status '.checks[] | select(.name == "entitlement") | .ok' doctor.json
      - uses: actions/download-artifact@v5
        if: ${{ !cancelled() && runner.arch == 'X64' }}
        with:
          name: images-amd64
          path: build/images
      - name: Self-test
        if: ${{ !cancelled() && runner.arch == 'X64' }}
        run: bin/belljar selftest --runtime vz
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && runner.arch == 'X64' }}
        with:
          name: selftest
          path: belljar-selftest.json
