/* Run metadata: the keys and values of jobprof_set. */
#ifndef ANNOTATIONS_METADATA_H
#define ANNOTATIONS_METADATA_H

/* A key keeps one record however often it is set. What is too long is cut, what is too much is
 * dropped, and both are counted. */
void metadata_set(const char *key, const char *value);

#endif
