# The scans are drawn by a program, and the businesses are made up.
- id: bakery
  category: happy
  scan: file://scans/bakery.png
  must_include: "42.50"
- id: garage
  category: happy
  scan: file://scans/garage.png
  must_include: "86.90"
- id: print-shop
  category: happy
  scan: file://scans/print-shop.png
  must_include: "210.00"
- id: discount
  category: edge
  scan: file://scans/discount.png
  must_include: "100.00"
- id: crooked
  category: edge
  scan: file://scans/crooked.png
  must_include: "183.25"
- id: faint
  category: edge
  scan: file://scans/faint.png
  must_include: "68.40"
