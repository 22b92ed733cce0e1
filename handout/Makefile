# Your file is mm.c. README.md is the assignment.
#
#   make && ./mdriver    build, check and score it
#   make handin          check it as the grader will

include driver/Makefile

# The course's settings come from config.h, whatever this make was told. The report's commands need
# a ./mdriver; if none can be built, the report says why.
.PHONY: handin
handin:
	@$(MAKE) -s mdriver >/dev/null 2>&1 || true
	@env -u MAKEFLAGS -u MAKELEVEL driver/grade.sh --single text $(call quote,$(MM)) || { status=$$?; \
	    [ $$status != 1 ] || printf '\nYou can upload %s as it is, but it loses points for the above.\n' \
	        $(call quote,$(MM)); exit $$status; }
	@printf '\nUpload one file: %s\n' $(call quote,$(MM))
