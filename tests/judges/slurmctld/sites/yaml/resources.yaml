---
- resource: scratch
  mode: MODE_2
  layers:
    - nodes:
        - "n[1-8]"
      count: 24
    - nodes:
        - "n[1-4]"
      count: 16
- resource: power
  mode: MODE_3
  variables:
    - name: full_node
      value: 100
  layers:
    - nodes:
        - "n[1-8]"
      count: 1300
      base:
        - name: cooling
          value: 100
    - nodes:
        - "n[1-4]"
      count: 600
    - nodes:
        - "n[5-8]"
      count: 800
