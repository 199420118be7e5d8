# For `check` and `repair`, on a patient whose organs lie the usual way round.
# csp-iu is not a medical device.
format: 1
description: Abdominal organs in one piece and on their own side, as TotalSegmentator names them.
extend: totalsegmentator
groups:  # An organ that is wholly misnamed may take the other label of its group.
  kidneys: [kidney_left, kidney_right]
  adrenal_glands: [adrenal_gland_left, adrenal_gland_right]
  lower_lobes: [lung_lower_lobe_left, lung_lower_lobe_right]
  iliac_arteries: [iliac_artery_left, iliac_artery_right]
  iliac_veins: [iliac_vena_left, iliac_vena_right]
  liver_and_spleen: [liver, spleen]
  hips: [hip_left, hip_right]
  back_muscles: [autochthon_left, autochthon_right]
  psoas_muscles: [iliopsoas_left, iliopsoas_right]
repair:
  prices: [{from: spinal_cord, price: 20}]  # It marks the midline, so it is not what is wrong.
rules:
  - at most 1 spleen
  - at most 1 gallbladder
  - at most 1 kidney_left
  - at most 1 kidney_right
  - at most 1 adrenal_gland_left
  - at most 1 adrenal_gland_right
  - at most 1 urinary_bladder
  - at most 1 prostate
  - at most 1 autochthon_left with volume >= 50 ml
  - at most 1 autochthon_right with volume >= 50 ml
  # These may leave the scan and come back, so only pieces at its edge can be several.
  - if at least 2 liver then at most 0 inner liver
  - if at least 2 stomach then at most 0 inner stomach
  - if at least 2 pancreas then at most 0 inner pancreas
  - if at least 2 duodenum then at most 0 inner duodenum
  - if at least 2 esophagus then at most 0 inner esophagus
  - if at least 2 aorta then at most 0 inner aorta
  - if at least 2 inferior_vena_cava then at most 0 inner inferior_vena_cava
  - kidney_left never centred right of kidney_right
  - adrenal_gland_left never centred right of adrenal_gland_right
  - lung_lower_lobe_left never centred right of lung_lower_lobe_right
  - iliac_artery_left never centred right of iliac_artery_right
  - iliac_vena_left never centred right of iliac_vena_right
  - hip_left never centred right of hip_right
  - autochthon_left never centred right of autochthon_right
  - iliopsoas_left never centred right of iliopsoas_right
  - spleen never centred right of liver
  # The midline shows a wrong side even where the other is missing, or both have one label.
  - kidney_left with volume >= 20 ml never centred right of spinal_cord with volume >= 5 ml
  - kidney_right with volume >= 20 ml never centred left of spinal_cord with volume >= 5 ml
  - lung_lower_lobe_left with volume >= 20 ml never centred right of spinal_cord with volume >= 5 ml
  - lung_lower_lobe_right with volume >= 20 ml never centred left of spinal_cord with volume >= 5 ml
  - hip_left with volume >= 20 ml never centred right of spinal_cord with volume >= 5 ml
  - hip_right with volume >= 20 ml never centred left of spinal_cord with volume >= 5 ml
