# Table 6 of Hinkka, Lehto and Heljanko: five logs, eight feature sets, three folds.
#
#   casecast run --configfile workflow/presets/paper.yaml
#   ... --config log_folder=/data/logs 'only=[BPIC12, BPIC13]'
#
# A log that is not in `log_folder` is downloaded from 4TU.ResearchData, whose terms of use apply.
# The attributes are Table 5's, which are not what the 4% rule selects.
log_folder: logs
logs:
  - name: BPIC12
    path: BPI_Challenge_2012.xes.gz
    url: https://data.4tu.nl/file/533f66a4-8911-4ac7-8612-1235d65d1f37/3276db7f-8bee-4f2b-88ee-92dbffb5a893
    md5: 74c7ba9aba85bfcb181a22c9d565e5b5
    attributes: [lifecycle:transition]
  - name: BPIC13
    path: BPI_Challenge_2013_incidents.xes.gz
    url: https://data.4tu.nl/file/0fc5c579-e544-4fab-9143-fab1f5192432/aa51ffbb-25fd-4b5a-b0b8-9aba659b7e8c
    md5: d4809bd55e3e1c15b017ab4e58228297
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
  - name: BPIC14
    path: Detail_Incident_Activity.csv
    url: https://data.4tu.nl/file/657fb1d6-b4c2-4adc-ba48-ed25bf313025/bd6cfa31-44f8-4542-9bad-f1f70c894728
    md5: afecd95a464271b97c745f361d3516af
    case: Incident ID
    activity: IncidentActivity_Type
    time: DateStamp
    time_format: "%d-%m-%Y %H:%M:%S"
    attributes: [Assignment Group]
  - name: BPIC17
    path: BPI_Challenge_2017.xes.gz
    url: https://data.4tu.nl/file/34c3f44b-3101-4ea9-8281-e38905c68b8d/f3aec4f7-d52c-4217-82f4-57d719a8298c
    md5: 10b37a2f78e870d78406198403ff13d2
    attributes: [Action, EventOrigin, lifecycle:transition, org:resource]
  - name: BPIC18
    path: BPI_Challenge_2018.xes.gz
    url: https://data.4tu.nl/file/443451fd-d38a-4464-88b4-0fc641552632/cd4fd2b8-6c95-47ae-aad9-dc1a085db364
    md5: 66e54ddaa6b50d81a0166766d6f7a5d4
    attributes: [activity, doctype, note, org:resource, subprocess]

features: [None, Clust20, Clust40, Clust80, Raw, Both20, Both40, Both80]
baselines: [ngram]
protocol: table6
recipe: paper
split: folds
folds: 3
seed: 0
