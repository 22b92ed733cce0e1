# The tests and the linters.

##make test           the quick tests; ONLY=regex picks some, and test-full runs the slow ones
##make lint           the linters; make format mends the layout

.PHONY: test test-full test-programs lint format

TEST_PROGRAMS := $(patsubst %.o,%,$(call objects,$(HOST),tests/programs/*.c))

$(TEST_PROGRAMS): %: %.o $(HOST_LIBRARY)
	$(Q)$(HOST_LINK)

test-programs: all $(TEST_PROGRAMS)

run_tests = @PROGRAMS="$$PWD/$(HOST)/tests/programs" $(ROOT)tests/run.sh $(wildcard $1/*.sh)

test: test-programs
	$(call run_tests,tests/cases)

test-full: test-programs
	$(call run_tests,tests/full)

# $(call sources,GLOB): everything of ours with such a name.
sources = $(shell find . -name $(call quote,$1) -type f -not -path './build/*' \
                    -not -path './.*/*' -not -path '*/node_modules/*' | sort)

# Allocators that are broken on purpose are formatted, but their bugs are the point.
TIDY_SOURCES = $(filter-out ./tests/allocators/%,$(call sources,*.c))

# Other files in this folder add their own linters to `lint`.
lint:
	@clang-format --dry-run --Werror $(call sources,*.[ch])
	@shellcheck -x $(call sources,*.sh) $(wildcard .ci/run)
	@printf '%s\n' $(TIDY_SOURCES) | xargs -P "$$(nproc)" -I{} \
	    clang-tidy --quiet {} -- $(LANGUAGE) $(EDITION_FLAGS) $(WARNINGS) -DDRIVER -fno-caret-diagnostics

format:
	@clang-format -i $(call sources,*.[ch])
