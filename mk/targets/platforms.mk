# make autolab and make gradescope [SEED=secret] [TRACES=folder]: bundles to upload. Each holds a
# copy of the lab with no allocator in it, which builds its own grader where it lands.

.PHONY: autolab gradescope

SEED :=
TRACES :=
PLATFORM_FILES := $(ROOT)src/grader/platforms

# $(call bundle,FOLDER): the lab, in FOLDER/lab. Its traces are fixed, so nothing generates them.
define bundle
	$(Q)rm -rf $1 && mkdir -p -m 700 $1
	$(Q)$(call copy,$(MACHINERY),$1/lab)
	$(Q)rm $1/lab/mk/targets/suite.mk
	$(Q)sed -i '$(PINS)' $1/lab/config.h
	$(if $(TRACES),$(Q)rm $1/lab/traces/* && cp $(call quote,$(TRACES))/*.rep $1/lab/traces)
	$(if $(value SEED),@printf '%s\n' $(call quote,$(value SEED)) >$1/lab/seed)
endef

needs = command -v $1 >/dev/null || { echo 'This needs $1; install it.' >&2; exit 1; }
suite_note = $(if $(value SEED),hidden variants of the traces,the public traces; SEED=... hides them)

autolab: $(GENERATED_TRACES)
	@$(call needs,tar)
	$(call bundle,build/autolab)
	$(Q)cp $(PLATFORM_FILES)/autograde-Makefile build/autolab
	$(Q)cd build/autolab && tar --owner=0 --group=0 -cf autograde.tar lab && rm -r lab
	@echo 'Wrote build/autolab/autograde.tar and autograde-Makefile. They grade on $(suite_note).'

gradescope: $(GENERATED_TRACES)
	@$(call needs,zip)
	$(call bundle,build/gradescope)
	$(Q)cp $(PLATFORM_FILES)/setup.sh build/gradescope
	$(Q)cp $(PLATFORM_FILES)/run_autograder.sh build/gradescope/run_autograder
	$(Q)cd build/gradescope && zip -qrm autograder.zip setup.sh run_autograder lab
	@echo 'Wrote build/gradescope/autograder.zip. It grades on $(suite_note).'
