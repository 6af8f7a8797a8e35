// Cutting boxes out of images and resizing them to one size, as two-stage detectors do.
#pragma once

#include <span>
#include <string_view>

#include "core/backend.h"
#include "core/shortcuts.h"

namespace samebits::ops {

// The samples of a set of crops. Each crop is a grid that spans its box, corners included. Images
// and crops are row-major [batch, rows, columns, channels], and crops are float32.
class Crops {
 public:
  // A row of `boxes` is top, left, bottom and right, where 1 is the image's last pixel. `owners`
  // has the number of each box's image. Fails if one is out of range, or a shape is wrong.
  Crops(Backend& backend, const View& boxes, std::span<const int64_t> owners, const Dims& images,
        const Dims& size, bool is_bilinear);

  const Dims& shape() const { return shape_; }
  // Raises an error in the name of `op`, which must outlive the work, if a box is not finite.
  void require_finite_boxes(std::string_view op) const;

  // A sample outside its image is `outside`.
  void cut(const View& images, float outside, const View& output) const;
  // Adds each sample's gradient to its pixels, in the order of the samples.
  void image_gradient(const View& gradient, const View& output) const;
  // Only for bilinear crops.
  void box_gradient(const View& gradient, const View& images, const View& output) const;

 private:
  int64_t corners() const { return is_bilinear_ ? 4 : 1; }
  void locate(std::span<const int64_t> owners) const;
  // Null unless the back end has shortcuts for these crops of such images.
  Shortcuts* shortcuts_for(const View& images) const;
  CropSamples samples() const;
  // Calls `use` on ranges of boxes, with the [box, row, column, corner, channel] that they read.
  using CornerWork = std::function<void(Backend&, int64_t first, const View& corners)>;
  void with_corners(const View& images, const CornerWork& use) const;

  Backend& backend_;
  const View boxes_;
  const Dims images_;
  const Dims shape_;
  const bool is_bilinear_;
  // For each sample and corner the number of a pixel, or -1 if the sample is outside its image.
  const Array pixels_;
  // For each sample how far it lies below, and to the right of, its first corner.
  const Array fractions_;
};

}  // namespace samebits::ops
