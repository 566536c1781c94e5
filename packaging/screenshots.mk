# The pictures in docs/images, which tests take of the real programs.

SHOTS ?= build/shots
TRAY_PICTURES := first-run-ready main request review-diff
VIEWER_PICTURES := demo-blocked
TAKE_SHOTS = BELLJAR_TEST_SHOTS='$(abspath $(SHOTS))' $(TEST_GUESTS)
SMALL_PNG := +repage -bordercolor gray70 -border 1 -strip +dither -colors 128

.PHONY: screenshots copy-screenshots

screenshots: need-cli+tray+vm+test+pictures build image
	mkdir -p '$(SHOTS)'
	$(TAKE_SHOTS) -run '^(TestFromTheFirstRunToQuit|TestASandboxFromNewToDelete)$$' ./e2e/tray
	$(TAKE_SHOTS) -run '^TestTheDemo$$' ./e2e/viewer
	$(MAKE) copy-screenshots

# The tray's shots are of a whole screen: a panel along the top, and one window on black.
copy-screenshots: need-pictures
	for name in $(TRAY_PICTURES); do \
		convert "$(SHOTS)/tray-$$name.png" -chop 40x34 -bordercolor black -border 1 -trim $(SMALL_PNG) docs/images/$$name.png || exit; \
	done
	for name in $(VIEWER_PICTURES); do \
		convert "$(SHOTS)/$$name.png" $(SMALL_PNG) docs/images/$$name.png || exit; \
	done
