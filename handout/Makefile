# Your file is mm.c. README.md is the assignment.
#
#   make && ./mdriver    build, check and score it
#   make handin          check it as the grader will

include driver/Makefile

.PHONY: handin
handin:
	@driver/handin.sh $(call quote,$(MM))
