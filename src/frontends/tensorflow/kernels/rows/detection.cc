// The rows for the ops of object detectors.

#include "frontends/tensorflow/kernels/rows/rows.h"

namespace samebits::tf_plugin::rows {

Table detection() {
  constexpr Adapter kSuppress = with<non_max_suppression, Overlaps::kOfBoxes>;
  constexpr DType kFloat32 = DType::kFloat32;
  return {
      only_in(kFloat32, cpu_only({"NonMaxSuppression", kSuppress})),
      cpu_only({"NonMaxSuppressionV2", kSuppress, {{"T", kSingles}}}),
      cpu_only({"NonMaxSuppressionV3", kSuppress, {{"T", kSingles}}}),
      cpu_only({"NonMaxSuppressionV4", kSuppress, {{"T", kSingles}}}),
      cpu_only({"NonMaxSuppressionV5", kSuppress, {{"T", kSingles}}}),
      only_in(kFloat32, cpu_only({"NonMaxSuppressionWithOverlaps",
                                  with<non_max_suppression, Overlaps::kGiven>})),
      only_in(kFloat32, cpu_only({"CombinedNonMaxSuppression", combined_non_max_suppression})),
      provisional_in(
          kNumbers,
          unfused(int32_on_device(
              {"CropAndResize", crop_and_resize, {{"T", kNumbers}}, {"box_ind", "crop_size"}}))),
      unfused({"CropAndResizeGradImage",
               crop_image_gradient,
               {{"T", kFloats}},
               {"box_ind", "image_size"}}),
      unfused(int32_on_device(
          {"CropAndResizeGradBoxes", crop_box_gradient, {{"T", kNumbers}}, {"box_ind"}})),
      cpu_only({"SampleDistortedBoundingBox", sample_crop, {{"T", kIntegers}}}),
      cpu_only({"SampleDistortedBoundingBoxV2", sample_crop, {{"T", kIntegers}}}),
      cpu_only({"StatelessSampleDistortedBoundingBox", sample_crop, {{"T", kIntegers}}}),
  };
}

}  // namespace samebits::tf_plugin::rows
