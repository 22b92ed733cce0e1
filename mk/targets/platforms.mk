# make autolab and make gradescope [COURSE=folder] [SEED_FILE=file] [CHECKPOINT=1] [TRACES=folder]:
# bundles to upload. Each holds a copy of the lab with no solution in it, which builds its own
# grader where it lands.

##make autolab        a bundle for Autolab, in build/autolab/
##make gradescope     a bundle for Gradescope, in build/gradescope/

.PHONY: autolab gradescope

# SEED=text works too, but shows in ps. SEED_FILE= with nothing after it leaves a course's seed out.
SEED :=
SEED_FILE = $(if $(COURSE),$(shell [ ! -e $(THE_COURSE)/seed ] || printf %s $(THE_COURSE)/seed))
CHECKPOINT :=
TRACES :=
PLATFORM_FILES := $(ROOT)src/grader/platforms

print_seed = $(if $(value SEED),printf '%s\n' $(call quote,$(value SEED)), \
    $(if $(SEED_FILE),head -n 1 <$(call quote,$(SEED_FILE))))
is_seeded = $(strip $(print_seed))
is_checkpoint = $(filter-out 0,$(CHECKPOINT))

# $(call bundle,FOLDER): the lab, in FOLDER/lab. Its traces are fixed, so nothing generates them.
define bundle
	$(Q)rm -rf $1 && mkdir -p -m 700 $1
	$(call copy_lab,$1/lab,$(PINNED_CONFIG))
	$(Q)rm $1/lab/mk/targets/suite.mk
	$(Q)$(if $(TRACES),$(HOST)/mmtrace suite --lab $(call quote,$(TRACES)) -o $1/lab/traces \
	    $(call quote,$(TRACES)),$(call copy_suite,$1/lab/traces))
	$(if $(is_checkpoint),$(Q)touch $1/lab/checkpoint)
	$(if $(is_seeded),@$(print_seed) >$1/lab/seed && grep -q '[^[:space:]]' $1/lab/seed || \
	    { echo 'There is no seed there.' >&2; exit 1; })
endef

what_is_graded = the $(if $(is_checkpoint),checkpoint,whole lab), on \
    $(if $(is_seeded),hidden variants of the traces,the public traces; SEED_FILE=... hides them)

autolab: $(COPY_PARTS)
	@$(call needs,tar)
	$(call bundle,build/autolab)
	$(Q)cp $(addprefix $(PLATFORM_FILES)/,autograde-Makefile Dockerfile scoreboard.json) build/autolab
	$(Q)cd build/autolab && $(call with_packages,Dockerfile) && \
	    tar --owner=0 --group=0 -cf autograde.tar lab && rm -r lab
	@echo 'Wrote autograde.tar, autograde-Makefile, Dockerfile and scoreboard.json in build/autolab.'
	@echo 'They grade $(what_is_graded).'

gradescope: $(COPY_PARTS)
	@$(call needs,zip)
	$(call bundle,build/gradescope)
	$(Q)cp $(PLATFORM_FILES)/setup.sh build/gradescope
	$(Q)cp $(PLATFORM_FILES)/run_autograder.sh build/gradescope/run_autograder
	$(Q)cd build/gradescope && $(call with_packages,setup.sh) && \
	    zip -qrm autograder.zip setup.sh run_autograder lab
	@echo 'Wrote build/gradescope/autograder.zip. It grades $(what_is_graded).'
