/* Who an exchange's partners are in an archive, and whether they are in it. A reader matches
 * messages by their order, so one that lacks its other side would shift all that follow.
 *
 * Memory grows with the communicators' members and with the channels, and not with the messages. */
#ifndef EXPORT_OTF2_PARTNERS_H
#define EXPORT_OTF2_PARTNERS_H

#include "export/otf2/archive.h"
#include "model/messages.h"

struct partners;

struct partners *partners_create(void);
void partners_destroy(struct partners *partners);

/* First give each rank's tables, and then that rank's exchanges. */
void partners_add_rank(struct partners *partners, int64_t rank,
                       const struct exchange_tables *tables);
void partners_add(struct partners *partners, const struct exchange *exchange);

/* After the last rank. `places` has each rank's place in the archive. */
void partners_settle(struct partners *partners, const int64_t *places);

/* They are the partners' own. */
const struct archive_communicator *partners_communicators(const struct partners *partners,
                                                          size_t *count);

/* Says whose exchanges partners_find is asked about. */
void partners_choose_rank(struct partners *partners, int64_t rank,
                          const struct exchange_tables *tables);

enum partners_answer {
    PARTNERS_FOUND,
    PARTNERS_OUTSIDE, /* it is between ranks that the archive does not have both of */
    PARTNERS_LACKING, /* it did not end, or its other side was not recorded */
};

/* Sets the event's communicator, and its peer or root. */
enum partners_answer partners_find(const struct partners *partners, const struct exchange *exchange,
                                   struct archive_event *event);

#endif
