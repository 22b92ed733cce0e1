/*
 * The program that a graded submission is linked into. It only serves: the process that decides
 * the grade holds none of a submission's code.
 */
#include "worker/worker.h"

int main(void)
{
    serve_supervisor(&submission_code);
}
