/*
 * Unpacks a bulk download with unzip, making up for how it treats archives from other systems.
 */
#ifndef GRADE_ZIP_H
#define GRADE_ZIP_H

/* Returns the path of a new folder in `scratch`. A failure is fatal, and speaks of `shown`. */
char *zip_unpack(const char *path, const char *shown, const char *scratch);

#endif
