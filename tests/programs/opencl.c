/* Kernels and copies on two queues. Only the second asks for profiling, and prints its kernel's time. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>

enum { COUNT = 1 << 18 };
static float data[COUNT];
static const char *SOURCE =
    "kernel void add(global float *x) { x[get_global_id(0)] += 1; }"
    "kernel void grind(global float *x) { for (int i = 0; i < 100; i++) x[get_global_id(0)] = sin(x[get_global_id(0)]); }";

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_queue_properties profiling[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    cl_command_queue plain = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_command_queue timed = clCreateCommandQueueWithProperties(context, device, profiling, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    if (clBuildProgram(program, 1, &device, NULL, NULL, NULL)) return 1;
    cl_kernel add = clCreateKernel(program, "add", NULL), grind = clCreateKernel(program, "grind", NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof data, NULL, NULL);
    clSetKernelArg(add, 0, sizeof buffer, &buffer);
    clSetKernelArg(grind, 0, sizeof buffer, &buffer);

    size_t size = COUNT;
    cl_event event;
    cl_ulong start, end, properties;
    clEnqueueWriteBuffer(plain, buffer, CL_FALSE, 0, sizeof data, data, 0, NULL, NULL);
    for (int i = 0; i < 5; i++) clEnqueueNDRangeKernel(plain, add, 1, NULL, &size, NULL, 0, NULL, NULL);
    clEnqueueReadBuffer(plain, buffer, CL_TRUE, 0, sizeof data / 2, data, 0, NULL, &event);
    clGetCommandQueueInfo(plain, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    int code = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    printf("answers %g %d %d\n", data[7], (int)properties, code);

    clEnqueueNDRangeKernel(timed, grind, 1, NULL, &size, NULL, 0, NULL, &event);
    clFinish(timed);
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    printf("grind %.9f\n", (end - start) * 1e-9);
    return 0;
}
