# `Full` against both baselines on six public logs. docs/results.md has the commands and figures.
logs:
  - name: BPIC12
    path: BPI_Challenge_2012.xes.gz
    case_attributes: [AMOUNT_REQ]
    outcomes: [A_DECLINED]
  - name: BPIC13
    path: BPI_Challenge_2013_incidents.xes.gz
    activity: [concept:name, lifecycle:transition]
    attributes:
      - impact
      - lifecycle:transition
      - org:group
      - org:resource
      - organization country
      - organization involved
      - product
      - resource country
  - { name: Helpdesk, path: Helpdesk.csv.gz }
  - { name: Sepsis, path: Sepsis.xes.gz }
  - { name: Production, path: Production.csv.gz }
  - { name: RoadTraffic, path: Road_Traffic_Fines.xes.gz }

features: [Full]
baselines: [ngram, boosting]
