"""Operations on the whole graph: connecting, planning, submitting, computing and status."""
