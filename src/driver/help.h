/*
 * mdriver -h
 */
#ifndef DRIVER_HELP_H
#define DRIVER_HELP_H

void print_help(void);

#endif
