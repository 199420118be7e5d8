# Labels for the Dubai aerial imagery (Humans in the Loop and the Mohammed Bin Rashid Space Centre;
# labelled by Roia Foundation trainees). benchmarks/accuracy.py learns from this.
format: 1
labels:
  building: {color: "#3c1098"}
  land: {color: "#8429f6"}
  road: {color: "#6ec1e4"}
  vegetation: {color: "#fedd3a"}
  water: {color: "#e2a929"}
ignore: ["#9b9b9b", "#000000"]
