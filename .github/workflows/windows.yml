name: Windows

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # The guest image can be built only on Linux.
  build:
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
      - run: BELLJAR_IMAGES="$PWD/bin/windows/images" make windows image
      - uses: actions/upload-artifact@v4
        with:
          name: belljar-windows-amd64
          path: bin/windows
          retention-days: 7

  test:
    needs: build
    runs-on: windows-latest
    timeout-minutes: 90
    env:
      CGO_ENABLED: "0"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/download-artifact@v5
        with:
          name: belljar-windows-amd64
          path: bin
      - name: Install QEMU
        run: |
          choco install qemu --yes --no-progress
          Add-Content $env:GITHUB_PATH "$env:ProgramFiles\qemu"
      - name: Test
        run: go test -tags ci ./app/... ./assets/... ./guest/... ./hypervisor/... ./ui/... ./winsandbox/...
      - name: Self-test
        if: ${{ !cancelled() }}
        env:
          BELLJAR_IMAGES: ${{ github.workspace }}\bin\images
        run: |
          bin\belljar.exe doctor
          bin\belljar.exe quit
          bin\belljar.exe selftest
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: selftest
          path: belljar-selftest.json
