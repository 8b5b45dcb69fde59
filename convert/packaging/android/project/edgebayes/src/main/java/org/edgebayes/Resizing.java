package org.edgebayes;

/** Pillow's antialiased bilinear filter, which training used. Android's own scaling aliases. */
final class Resizing {
    private Resizing() {}

    static float[] resize(float[] plane, int width, int height, int newWidth, int newHeight, boolean round) {
        return transposed(transposed(plane, width, height, newWidth, round), height, newWidth, newHeight, round);
    }

    /** Each row resized to {@code count} values, and written as a column. */
    private static float[] transposed(float[] plane, int width, int height, int count, boolean round) {
        float[] result = new float[count * height];
        double scale = (double) width / count;
        double reach = Math.max(scale, 1);
        for (int x = 0; x < count; x++) {
            double centre = (x + 0.5) * scale;
            int first = (int) Math.max(0, Math.round(centre - reach));
            double[] weights = new double[(int) Math.min(width, Math.round(centre + reach)) - first];
            double total = 0;
            for (int i = 0; i < weights.length; i++) {
                weights[i] = Math.max(0, 1 - Math.abs(first + i + 0.5 - centre) / reach);
                total += weights[i];
            }
            for (int y = 0; y < height; y++) {
                double sum = 0;
                for (int i = 0; i < weights.length; i++) {
                    sum += weights[i] * plane[y * width + first + i];
                }
                result[x * height + y] = round ? Math.round(sum / total) : (float) (sum / total);
            }
        }
        return result;
    }
}
