# The installers, which docs/install.md describes.

NFPM_VERSION := v2.45.2
NFPM := build/tools/nfpm
THIS_ARCH := $(shell go env GOARCH)
EXPORTED_IMAGE := build/belljar-image-linux-$(THIS_ARCH).tar.zst
IMAGE_FILE ?= $(EXPORTED_IMAGE)
PACKAGE = PATH="$$PWD/build/tools:$$PATH" CGO_ENABLED=0 go run ./packaging/cmd/package --image '$(IMAGE_FILE)' \
	--version '$(BUILD_VERSION)' --commits $(shell git rev-list --count HEAD 2>/dev/null || echo 0)
# A file that was named is not made again.
OWN_IMAGE := $(filter $(EXPORTED_IMAGE),$(IMAGE_FILE))

# Otherwise the programs would need the macOS that they were built on.
export MACOSX_DEPLOYMENT_TARGET := 14.0

.PHONY: package package-linux package-windows package-macos

package: $(if $(ON_MAC),package-macos,package-linux $(if $(filter amd64,$(THIS_ARCH)),package-windows))

package-linux: build $(NFPM) $(OWN_IMAGE)
	$(PACKAGE) linux

package-windows: need-nsis windows $(OWN_IMAGE)
	$(PACKAGE) --arch amd64 --programs bin/windows windows

package-macos: $(if $(ON_MAC),build $(OWN_IMAGE))
	$(if $(ON_MAC),,$(error The tray and belljar-vz link Apple's frameworks, so the disk image is made on a Mac))
	$(PACKAGE) macos

$(EXPORTED_IMAGE): build/image.sum
	rm -f $@
	bin/belljar image export linux $@

# It changes with the image's digest.
build/image.sum: image
	@packaging/sum.sh $@ "$$(bin/belljar image build --json | grep digest)" /dev/null

$(NFPM): build/nfpm.sum
	CGO_ENABLED=0 GOBIN="$$PWD/$(@D)" go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)
	@touch $@

build/nfpm.sum: FORCE
	@packaging/sum.sh $@ $(NFPM_VERSION) /dev/null
