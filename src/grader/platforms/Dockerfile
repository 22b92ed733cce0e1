# An image for Autolab's jobs: Tango's own, with what this course's lab needs. On Tango's machine,
#
#     docker build -t malloclab - <Dockerfile
#
# and then choose malloclab as the VM image in the assessment's autograder settings.
FROM autograding_image

RUN apt-get update && apt-get install -y --no-install-recommends @PACKAGES@ \
    && rm -rf /var/lib/apt/lists/*
