package org.edgebayes;

import java.util.Map;

/** One photo's outline. Maps have the upright photo's size, row by row, and are made on each call. */
public final class Segmentation extends Verdict {
    private final int width;
    private final int height;

    Segmentation(Map<String, float[]> outputs, Model model, int width, int height) {
        super(outputs, model);
        this.width = width;
        this.height = height;
    }

    public int getWidth() {
        return width;
    }

    public int getHeight() {
        return height;
    }

    /** Returns the calibrated probability of lesion, from 0 to 1. */
    public float[] probability() {
        return resized(outputs.get("probability"));
    }

    /** Returns the standard deviation over the samples, from 0 to 0.5. */
    public float[] uncertainty() {
        return resized(outputs.get("uncertainty"));
    }

    public boolean[] mask() {
        return above(0.5f);
    }

    /** Returns the mask with a margin, or null if the model can promise none. */
    public boolean[] safetyMask() {
        String cut = model.manifest.getProperty("margin_cut");
        return cut == null ? null : above(Math.nextDown(Float.parseFloat(cut)));
    }

    private boolean[] above(float cut) {
        float[] probability = probability();
        boolean[] mask = new boolean[probability.length];
        for (int at = 0; at < mask.length; at++) {
            mask[at] = probability[at] > cut;
        }
        return mask;
    }

    private float[] resized(float[] grid) {
        int side = (int) Math.round(Math.sqrt(grid.length));
        return Resizing.resize(grid, side, side, width, height, false);
    }
}
