// One step of greedy decoding, which equals `model/beam.rs` at a beam width of 1. A warp takes a row.

// `greedy.rs` reads these values. A record's tokens follow its header.
enum Progress : unsigned { WITHOUT_OUTPUT, WITH_OUTPUT, FINISHED, TRUNCATED, FAILED };

struct RecordHeader {
    Progress progress;
    unsigned token_count;
    float log_probability;
};

struct RowLimits {
    unsigned max_tokens, may_write_unknown;
};

// Selects each row's next token, appends it to the row's record, and writes it to `tokens` for the next step.
// The arguments from `source_symbols` to `pointers` are those of `PointerRules`. Without such rules, `pointers` is
// null.
KERNEL(select_greedy, 256, const unsigned *row_count, unsigned token_count, const float *probabilities,
       const unsigned *parents, const RowLimits *limits, unsigned record_width, const unsigned *source_symbols,
       unsigned insertion_count, unsigned deletion_token, unsigned masked_token, unsigned other_masked_token,
       unsigned *pointers, unsigned *tokens, unsigned *records) {
    FOR_WARPS(row, *row_count) {
        RecordHeader *stored = reinterpret_cast<RecordHeader *>(records + row * record_width);
        RecordHeader header = parents[row] == NO_INDEX ? RecordHeader{} : *stored;
        if (header.progress >= FINISHED) continue;
        RowLimits limit = limits[row];
        bool is_at_end = pointers && source_symbols[pointers[row]] == END;
        bool must_write = pointers && !is_at_end && insertion_count == 1 && header.progress == WITHOUT_OUTPUT &&
                          source_symbols[pointers[row] + 1] == END;
        auto is_valid = [=](unsigned token) {
            if (token == END ? header.progress == WITHOUT_OUTPUT : token == UNKNOWN && !limit.may_write_unknown)
                return false;
            if (!pointers) return true;
            if (is_at_end) return token < insertion_count;
            return token != END && token != masked_token && token != other_masked_token &&
                   !(must_write && token <= deletion_token);
        };
        float best = 0;
        unsigned token = NO_INDEX;
        FOR_LANES(candidate, token_count) {
            float probability = probabilities[row * token_count + candidate];
            if (probability > best && is_valid(candidate)) best = probability, token = candidate;
        }
        float probability = max_lanes(best);
        // The lowest token among the lanes that hold the maximum.
        token = best == probability ? token : NO_INDEX;
        for (unsigned distance = WARP_SIZE / 2; distance; distance /= 2)
            token = min(token, __shfl_xor_sync(ALL_LANES, token, distance));
        if (threadIdx.x % WARP_SIZE > 0) continue;

        header.log_probability += logf(probability);
        if (token == NO_INDEX || token == END || header.token_count >= limit.max_tokens) {
            header.progress = token == NO_INDEX ? FAILED : token == END ? FINISHED : TRUNCATED;
        } else {
            reinterpret_cast<unsigned *>(stored + 1)[header.token_count++] = tokens[row] = token;
            if (!pointers || token != deletion_token) header.progress = WITH_OUTPUT;
            if (pointers && token >= insertion_count) pointers[row]++;
        }
        *stored = header;
    }
}
