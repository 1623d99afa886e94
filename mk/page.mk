# report.html in headless Chromium. Screenshots go to build/screenshots.
.PHONY: browser report-picture

browser: setup
	@command -v chromedriver >/dev/null || { \
	  echo "Installing chromium and chromium-driver"; sudo=$$([ $$(id -u) = 0 ] || echo sudo); \
	  $$sudo apt-get -qq update && $$sudo apt-get -qq install --no-install-recommends chromium chromium-driver; }
	$(BIN)/pytest -q tests/browser

report-picture: browser
	cp build/screenshots/report.png docs/report.png
