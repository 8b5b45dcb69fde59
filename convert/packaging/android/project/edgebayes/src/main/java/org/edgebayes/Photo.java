package org.edgebayes;

/**
 * A photo's pixels, row by row, as {@code Bitmap.getPixels} gives them.
 * Transparent pixels are laid over black, so nothing that they hide reaches a model or a picture.
 */
public final class Photo {
    private final int[] argb;
    private final int width;
    private final int height;

    public Photo(int[] argb, int width, int height) {
        if (width < 1 || height < 1 || argb.length != (long) width * height) {
            throw new IllegalArgumentException(argb.length + " pixels are not " + width + "x" + height);
        }
        this.argb = overBlack(argb);
        this.width = width;
        this.height = height;
    }

    public int getWidth() {
        return width;
    }

    public int getHeight() {
        return height;
    }

    public int[] pixels() {
        return argb.clone();
    }

    /** Returns by how much to reduce a JPEG while decoding it for a network of this side, as Python does. */
    public static int decodingStep(int width, int height, int side) {
        return Math.max(1, Math.min(8, Integer.highestOneBit(Math.min(width, height) / (2 * side))));
    }

    /** Returns the photo turned as an EXIF orientation of 1 to 8 says. */
    public Photo upright(int orientation) {
        if (orientation < 2 || orientation > 8) {
            return this;
        }
        boolean swapped = orientation > 4;
        boolean fromRight = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
        boolean fromBelow = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
        int[] turned = new int[argb.length];
        for (int y = 0; y < height; y++) {
            for (int x = 0; x < width; x++) {
                int column = fromRight ? width - 1 - x : x;
                int row = fromBelow ? height - 1 - y : y;
                turned[swapped ? x * height + y : y * width + x] = argb[row * width + column];
            }
        }
        return swapped ? new Photo(turned, height, width) : new Photo(turned, width, height);
    }

    /** Returns the RGB bytes of the whole photo, stretched to a square. */
    public byte[] square(int side) {
        byte[] rgb = new byte[side * side * 3];
        float[] plane = new float[argb.length];
        for (int channel = 0; channel < 3; channel++) {
            for (int at = 0; at < plane.length; at++) {
                plane[at] = argb[at] >> (16 - 8 * channel) & 0xFF;
            }
            float[] resized = Resizing.resize(plane, width, height, side, side, true);
            for (int at = 0; at < resized.length; at++) {
                rgb[3 * at + channel] = (byte) resized[at];
            }
        }
        return rgb;
    }

    private static int[] overBlack(int[] argb) {
        int[] opaque = argb;
        for (int at = 0; at < argb.length; at++) {
            int alpha = argb[at] >>> 24;
            if (alpha == 0xFF) {
                continue;
            }
            if (opaque == argb) {
                opaque = argb.clone(); // The caller's array stays as it is.
            }
            opaque[at] = 0xFF000000;
            for (int shift = 0; shift < 24; shift += 8) {
                opaque[at] |= ((argb[at] >> shift & 0xFF) * alpha + 127) / 255 << shift;
            }
        }
        return opaque;
    }
}
