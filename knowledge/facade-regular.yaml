format: 1
description: A rectified Parisian facade, whose windows are rectangles in rows and columns.
extend: facade
rules:
  - every window has area >= 40
  - every balcony has area >= 40
  - every window has rectangularity >= 1
  - every balcony has rectangularity >= 1
  - every door has rectangularity >= 1
  - window lines up in rows to within 1 px
  # Dormers are often narrower than the windows under them.
  - {rule: window lines up in columns to within 1 px, weight: 0.15}
