labels:
  sky:
    looks: # learned: 90% of the area lies in each range
      hue: {range: [155, 275], veto: false}
      saturation: {range: [0.106, 0.591], veto: false}
      intensity: {range: [137, 209], veto: false}
      y: {range: [0.0556, 0.264], veto: false}
  hedge:
    looks: # learned: 90% of the area lies in each range
      hue: {range: [0, 227], veto: false}
      saturation: {range: [0.185, 1], veto: false}
      intensity: {range: [27.1, 104], veto: false}
      y: {range: [0.248, 0.472], veto: false}
  grass:
    looks: # learned: 90% of the area lies in each range
      hue: {range: [38, 155], veto: false}
      saturation: {range: [0.173, 0.902], veto: false}
      intensity: {range: [83.7, 160], veto: false}
      y: {range: [0.492, 0.944], veto: false}
  stone:
    looks: # learned: 90% of the area lies in each range
      saturation: {range: [0.0564, 0.597], veto: false}
      intensity: {range: [99.1, 164], veto: false}
      y: {range: [0.616, 0.851], veto: false}
ignore: [255]
segmenter: {method: slic, regions: 80}
evidence: {method: classifier, descriptors: [bands, shape, neighbourhood], options: {hidden: 8}, copies: 0, weights: released.npz, checksum: sha256-15bfa74cf97d}
rules:
  - sky always touches top edge # learned: 30 of 30 images
  - sky never touches bottom edge # learned: 30 of 30 images
  - sky always inside hedge # learned: 30 of 30 images
  - at most 1 sky # learned: 30 of 30 images
  - hedge never directly above sky # learned: 30 of 30 images
  - hedge never touches top edge # learned: 30 of 30 images
  - hedge never touches bottom edge # learned: 30 of 30 images
  - hedge always inside sky or grass # learned: 30 of 30 images
  - at most 1 hedge # learned: 30 of 30 images
  - grass never directly above hedge # learned: 30 of 30 images
  - grass never touches top edge # learned: 30 of 30 images
  - grass always touches bottom edge # learned: 30 of 30 images
  - grass always inside hedge or stone # learned: 30 of 30 images
  - at most 1 grass # learned: 30 of 30 images
  - stone never touches edge # learned: 30 of 30 images
  - stone always inside grass # learned: 30 of 30 images
  - at most 1 stone # learned: 30 of 30 images
  - every inner stone has area >= 2.6% # learned: 30 of 30 images
compatibility:
  - relation: directly above # learned: from 1 for the usual to -1 for the rarest
    weight: 0.05
    labels: [sky, hedge, grass, stone]
    matrix:
      - [1, 1, -1, -0.7]
      - [-0.9, 1, 0.9, -0.6]
      - [-1, -1, 1, 0.6]
      - [-0.7, -0.6, 0.6, 1]
  - relation: directly left of # learned: from 1 for the usual to -1 for the rarest
    weight: 0.05
    labels: [sky, hedge, grass, stone]
    matrix:
      - [1, -0.9, -1, -0.7]
      - [-0.9, 1, -1, -0.6]
      - [-1, -1, 1, 0.6]
      - [-0.7, -0.6, 0.6, 1]
smoothing: 0
border_depth: 3%
