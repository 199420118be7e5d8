# For `check` and `repair`. It knows no T13 or L6, so it misnumbers a spine that has one.
# csp-iu is not a medical device.
format: 1
description: Vertebrae in order, with one label each, as TotalSegmentator names them.
extend: totalsegmentator
groups:
  vertebrae: [
    vertebrae_C1, vertebrae_C2, vertebrae_C3, vertebrae_C4, vertebrae_C5, vertebrae_C6,
    vertebrae_C7, vertebrae_T1, vertebrae_T2, vertebrae_T3, vertebrae_T4, vertebrae_T5,
    vertebrae_T6, vertebrae_T7, vertebrae_T8, vertebrae_T9, vertebrae_T10, vertebrae_T11,
    vertebrae_T12, vertebrae_L1, vertebrae_L2, vertebrae_L3, vertebrae_L4, vertebrae_L5,
    vertebrae_S1]
rules:
  # A vertebra at the scan's edge is often in several pieces, and rightly.
  - inner vertebrae in order from top to bottom
  # No two of those pieces are this large, though.
  - vertebrae with volume >= 20 ml in order from top to bottom
