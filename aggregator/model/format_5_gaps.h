/* Format 5 stored only the text of a warning. This is the one place that knows a gap by its words.
 */
#ifndef MODEL_FORMAT_5_GAPS_H
#define MODEL_FORMAT_5_GAPS_H

/* Returns the code of a rank's warning, or "" if no release wrote such a sentence. */
const char *format_5_code(const char *text);

#endif
