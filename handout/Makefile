# Your file is mm.c. README.md is the assignment.
# `make help` lists what you can do.

# The driver looks for its traces there. The link is made here, since Windows cannot carry one.
$(shell [ -d driver/traces ] || ln -sfn ../traces driver/traces)

include driver/Makefile

##make handin         check mm.c as the grader will, before you upload it

.PHONY: handin clean-driver

# The course's settings come from config.h, whatever this make was told. The report's commands need
# a ./mdriver; if none can be built, the report says why.
handin:
	@$(MAKE) -s mdriver >/dev/null 2>&1 || true
	@env -u MAKEFLAGS -u MAKELEVEL sh driver/grade.sh --single text $(call quote,$(MM)) || { status=$$?; \
	    [ $$status != 1 ] || printf '\nRead the report above before you upload %s.\n' \
	        $(call quote,$(MM)); exit $$status; }
	@printf '\nUpload one file: %s\n' $(call quote,$(MM))

clean: clean-driver
clean-driver:
	@rm -rf driver/build driver/traces
