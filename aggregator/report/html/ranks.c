/* The page's data on bins of ranks: their time split and matrix. */
#include "report/html/data.h"

#include "analysis/peer_matrix.h"
#include "analysis/time_split.h"
#include "view/time_split.h"

#include <math.h>

enum {
    MOST_BINS = 256,
    MOST_MATRIX_BINS = 128,
    FEWEST_BINS = 8,
    NODE_BYTES = 40,
    /* What a bin takes in the page, with its row of the heat map, and a cell of the matrix. */
    BYTES_OF_BIN = 1250,
    BYTES_OF_CELL = 32,
};

static json_t *split_bin_json(const struct split_bin *bin)
{
    json_t *object = json_pack("{s:o, s:o}", "present", json_of_count(bin->present), "measured",
                               json_of_count(bin->measured));
    if (!bin->present)
        return object;
    json_put(object, "split", page_split(&bin->mean));
    json_put(object, "slowestRank", json_of_count(bin->slowest_rank));
    json_put(object, "slowest", json_of_real(bin->slowest_s));
    json_put(object, "nodes",
             json_pack("[o, o]", page_text(bin->first_node, NODE_BYTES),
                       page_text(bin->last_node, NODE_BYTES)));
    return object;
}

static int put_split(json_t *details, const struct profile *step, size_t most_bins,
                     struct error *error)
{
    struct rank_split split;
    int result = rank_split_create(step, most_bins, &split, error);
    json_t *bins = json_array();
    for (size_t i = 0; i < split.bins.count; i++)
        json_array_append_new(bins, split_bin_json(&split.of_bin[i]));
    json_t *chart = json_pack("{s:o}", "bins", bins);
    page_put_bins(chart, step, &split.bins);
    json_put(details, "ranks", chart);
    rank_split_destroy(&split);
    return result;
}

/* Only the cells with messages, each as its index, messages and bytes. */
static int put_matrix(json_t *details, const struct profile *step, size_t most_bins,
                      struct error *error)
{
    struct peer_matrix matrix;
    int result = peer_matrix_create(step, most_bins, &matrix, error);
    json_t *cells = json_array();
    for (size_t i = 0; i < matrix.senders.count * matrix.receivers.count; i++)
        if (matrix.cells[i].messages)
            json_array_append_new(cells, json_pack("[I, o, o]", (json_int_t)i,
                                                   json_of_count(matrix.cells[i].messages),
                                                   json_of_count(matrix.cells[i].bytes)));
    json_t *chart = json_object();
    page_put_bins(chart, step, &matrix.senders);
    json_put(chart, "receiverWidth", json_of_count(matrix.receivers.width));
    json_put(chart, "cells", cells);
    json_put(chart, "outsideMessages", json_of_count(matrix.outside.messages));
    json_put(chart, "outsideBytes", json_of_count(matrix.outside.bytes));
    json_put(details, "matrix", chart);
    peer_matrix_destroy(&matrix);
    return result;
}

int html_put_ranks(json_t *details, const struct profile *step, size_t most_bytes,
                   struct error *error)
{
    size_t bins = MOST_BINS;
    while (bins > FEWEST_BINS && bins * BYTES_OF_BIN > most_bytes / 2)
        bins /= 2;
    /* Never finer than the split, from which the page learns which senders are missing. */
    size_t side = bins < MOST_MATRIX_BINS ? bins : MOST_MATRIX_BINS;
    size_t pairs = step->peers.count + step->peers.rows_in_file;
    size_t most_cells = most_bytes / 2 / BYTES_OF_CELL;
    while (side > FEWEST_BINS && side * side > most_cells && pairs > most_cells)
        side /= 2;
    if (put_split(details, step, bins, error) < 0)
        return -1;
    return put_matrix(details, step, side, error);
}
