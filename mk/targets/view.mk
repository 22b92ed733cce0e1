# The page that --html writes: its sources are embedded by page.c, and have linters of their own.

.PHONY: lint-page format-page

PAGE_SOURCES := $(wildcard $(ROOT)src/analysis/views/page/*)
$(HOST)/src/analysis/views/page.o $(TARGET)/src/analysis/views/page.o: $(PAGE_SOURCES)

# Only the linters and the browser tests need these, never the build.
PAGE_CHECKS := $(ROOT)tests/page
PAGE_TOOLS := $(PAGE_CHECKS)/node_modules/.package-lock.json
PAGE_BIN := $(PAGE_CHECKS)/node_modules/.bin
PAGE_SCRIPTS := $(filter %.js,$(PAGE_SOURCES)) $(wildcard $(PAGE_CHECKS)/*.js)
PRETTIER := $(PAGE_BIN)/prettier --log-level warn --print-width 100 $(sort $(PAGE_SOURCES) $(PAGE_SCRIPTS))

$(PAGE_TOOLS): $(PAGE_CHECKS)/package-lock.json
	$(Q)cd $(PAGE_CHECKS) && npm ci --silent --no-audit --no-fund --ignore-scripts

lint: lint-page
format: format-page
test-full: $(PAGE_TOOLS)

lint-page: $(PAGE_TOOLS)
	@$(PRETTIER) --check
	@$(PAGE_BIN)/eslint --config $(PAGE_CHECKS)/eslint.config.js --max-warnings 0 \
	    $(PAGE_SCRIPTS) $(filter %.css,$(PAGE_SOURCES))
	@$(PAGE_BIN)/html-validate --config $(PAGE_CHECKS)/html-validate.json \
	    $(filter %.html,$(PAGE_SOURCES))

format-page: $(PAGE_TOOLS)
	@$(PRETTIER) --write
